key: chat
name: Chat
base_url: https://chat.example
connection:
  auth:
    token:
      fields: {token: {secret: true, required: true}}
      headers: {Authorization: "Bearer {{connection.token}}"}
delivery:
  signature: github
  secret: "{{app.signing_secret}}"
  events: $
  event_id: "{{event.id}}"
  route: {event: "{{event.team}}", connection: team_id}
  handshakes:
    - when: {field: "{{body.challenge}}", op: exists}
      reply: {json: {challenge: "{{body.challenge}}"}}
triggers:
  new_message:
    name: New message
    inputs: {channel: {default: general}}
    hook:
      when: {field: "{{event.channel}}", op: eq, value: "{{input.channel}}"}
