# An automation for Home Assistant: show on a phone who is at the camera `door` of the device `pi`.
# Paste it into a new automation's YAML editor, and put your own names in the topic, the action
# and the picture's entity. For pictures, the device needs `edgeface run --snapshots`.
alias: Show who is at the door
mode: queued
triggers:
  # The topic carries each event once. The Visit entity shows its last one again after an outage.
  - trigger: mqtt
    topic: edgeface/pi/door/event
conditions:
  # `lingering` is someone unnamed who stays, where `stranger` would ring for each passer-by.
  # `live` keeps out `edgeface replay`, and `playback` a file that `edgeface run` plays.
  - condition: template
    value_template: >-
      {% set event = trigger.payload_json %}
      {{ event.event_type in ('identified', 'lingering') and event.live and not event.playback }}
actions:
  # The companion app adds an action like this for each phone.
  - action: notify.mobile_app_my_phone
    data:
      message: "{{ trigger.payload_json.name or 'Someone unknown' }} is at the door"
      # If this event brought no picture, the entity still holds an earlier visitor's.
      data: >-
        {{ {'image': '/api/image_proxy/image.pi_door_picture'} if trigger.payload_json.picture else {} }}
