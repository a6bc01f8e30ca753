key: code
name: Code
description: Runs your own JavaScript or Python in a sandbox. It can make requests, with any one connection.
tested: The real sandbox, by itself and through a running stack.

actions:
  javascript:
    name: Run JavaScript
    description: The code reads `data`, and what it returns or assigns to `output` is the step's output.
    script: true
    inputs:
      code:
        type: javascript
        required: true
        literal: true
        help: It is never mapped. Pass values to it in `data`.
      data:
        type: any
        escape: time
        default: {}
        help: What the code sees as `data` and `inputData`.
      input_data: &as_text
        type: object
        escape: time
        label: Input Data, for code from Zapier
        help: In place of `data`. The code gets each value as text, as it does in Zapier.
    sample: {total: 42}

  python:
    name: Run Python
    description: The code reads `data`, and what it returns or assigns to `output` is the step's output.
    script: true
    inputs:
      code:
        type: python
        required: true
        literal: true
        help: It is never mapped. Pass values to it in `data`.
      data:
        type: any
        escape: time
        default: {}
        help: What the code sees as `data` and `input_data`.
      input_data: *as_text
    sample: {total: 42}
