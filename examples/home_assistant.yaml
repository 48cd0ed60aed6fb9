# An automation for Home Assistant: say who is at the camera `door` of the device `pi`.
# Paste it into a new automation's YAML editor, and put your own names in the topic.
alias: Say who is at the door
mode: queued
triggers:
  # The topic carries each event once. The Visit entity shows its last one again after an outage.
  - trigger: mqtt
    topic: edgeface/pi/door/event
conditions:
  # `live` keeps out `edgeface replay`. A file that `edgeface run` plays stands in for a camera
  # and is live, so name it `door` only to try this automation.
  - condition: template
    value_template: "{{ trigger.payload_json.event_type == 'identified' and trigger.payload_json.live }}"
actions:
  # Every installation has this action. For a phone, use its own: notify.mobile_app_<phone>.
  - action: persistent_notification.create
    data:
      message: "{{ trigger.payload_json.name }} is at the door"
