# Answers its hook with a greeting, and needs no internet.
# Post {"name": "Ada", "price": 12.5, "quantity": 3} to its hook URL.
name: Welcome
key: welcome
trigger: {app: webhook, event: catch}
steps:
  - id: answer
    app: webhook
    action: respond
    input:
      json:
        greeting: 'Hello, {{trigger.name | trim | default("friend")}}!'
        total: "{{trigger.price | multiply(trigger.quantity)}}"
        execution_id: "{{run.id}}"
