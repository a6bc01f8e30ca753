key: ntfy
name: ntfy
description: Push notifications through an ntfy server.
setup: A public server needs no sign-in. On your own, `ntfy token add USER` makes a token.
tested: A real ntfy server.
base_url: "{{connection.base_url}}"
error: "{{reply.body.error}}"

connection:
  fields:
    base_url: {type: url, required: true, label: Server URL, help: "Such as https://ntfy.sh."}
  auth:
    none: {label: No sign-in}
    token:
      label: Access token
      fields:
        token: {secret: true, required: true}
      headers: {Authorization: "Bearer {{connection.token}}"}
    basic:
      label: User name and password
      fields:
        username: {required: true}
        password: {secret: true, required: true}
      basic: ["{{connection.username}}", "{{connection.password}}"]
  test: {url: /v1/account}
  label: "{{connection.base_url}}"
  identity: ["{{connection.base_url | lower | extract('^[a-z]+://([^/]+)')}}"]  # a topic is the same for all its users

# Each server sets its own rate limit, so none is declared and it is learned from 429s.
replies:
  - status: [429]
    when: {field: "{{reply.body.code}}", op: eq, value: 42908}  # the daily quota of messages
    outcome: throttled
    wait: "3600"

triggers:
  new_message:
    name: New message
    description: Sees the messages that the server caches, by default for 12 hours.
    inputs:
      topic: &topic {required: true, pattern: "[A-Za-z0-9_-]{1,64}"}
    poll: {code: list_messages, order: oldest_first}
    outputs: &message_fields
      id: {}
      time: {type: integer, help: Seconds since 1970.}
      topic: {}
      message: {}
    sample: &message {id: hwQ2YpKdmg6p, time: 1798880400, topic: alerts, message: The backup is done.}

actions:
  publish:
    name: Send a notification
    idempotent: false
    inputs:
      topic: *topic
      message: {required: true, escape: commonmark, escape_if: markdown}
      title: {}
      priority: {type: integer, choices: [1, 2, 3, 4, 5], help: From 1 (quiet) to 5 (urgent).}
      tags: {type: list, escape: tag, help: Mapped text gives one tag. Map a list for several.}
      click: {escape: url, help: A URL to open when the notification is tapped.}
      markdown: {type: boolean, help: "The message is Markdown. Mapped text is plain, unless its mapping ends with `| raw`."}
    request:
      method: POST
      url: /
      json:
        topic: "{{input.topic}}"
        message: "{{input.message}}"
        # ntfy decodes RFC 2047 words in a title, so what would begin one is sent as one.
        title: '{{input.title | replace("=?", "=?utf-8?q?=3D=3F?=")}}'
        priority: "{{input.priority}}"
        tags: "{{input.tags}}"
        click: "{{input.click}}"
        markdown: "{{input.markdown}}"
    outputs: *message_fields
    sample: *message

  publish_file:
    name: Send a file
    description: The server must allow attachments.
    idempotent: false  # although it is a PUT
    inputs:
      topic: *topic
      file: {type: file, required: true}
      message: {}
      title: {}
    request:
      method: PUT
      url: /{{input.topic}}
      query:
        filename: "{{input.file.name}}"
        # Here ntfy reads a backslash and an n as a line break, unless a word joiner parts them.
        message: '{{input.message | replace("\\n", "\\\u2060n")}}'
        title: "{{input.title}}"
      body: "{{input.file}}"
    outputs: {<<: *message_fields, attachment.url: {type: url}}
    sample: {<<: *message, attachment: {name: report.pdf, url: "https://ntfy.example/file/hwQ2.pdf"}}
