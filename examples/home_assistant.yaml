# An automation for Home Assistant: say who is at the camera `door` of the device `pi`.
alias: Say who is at the door
mode: queued
triggers:
  - trigger: mqtt
    topic: edgeface/pi/door/event
conditions:
  - condition: template
    value_template: "{{ trigger.payload_json.event_type == 'identified' and trigger.payload_json.live }}"
actions:
  - action: notify.notify
    data:
      message: "{{ trigger.payload_json.name }} is at the door"
