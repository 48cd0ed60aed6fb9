"""What the tools and the tests share: research data, staged clips, the peer, test rigs."""
