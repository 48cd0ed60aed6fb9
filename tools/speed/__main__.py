"""The figures of cameras and recordings, one after another: python -m tools.speed [--folder DIR]"""

from tools.speed import live, quiet, replay, waking

for benchmark in (quiet, replay, waking, live):
    benchmark.main()
