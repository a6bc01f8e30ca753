key: storage
name: Storage
description: Values that all the Zaps of this account share. Its steps are not counted as tasks.

actions:
  get:
    name: Get a value
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: stored_key, max_length: 250}
      default: {type: any, escape: time, help: The `value` to give if the key has none.}
    outputs:
      found: {type: boolean}
      value: {type: any}
    sample: {found: true, value: 42}

  set:
    name: Set a value
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: stored_key, max_length: 250}
      value: {type: any, escape: time}
      ttl: {type: duration, label: Keep for, help: By default it is kept until it is deleted.}
    outputs:
      value: {type: any}
    sample: {value: 42}

  set_if_absent:
    name: Set a value, unless there is one
    description: Of several runs that try at once, exactly one gets `created`.
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: stored_key, max_length: 250}
      value: {type: any, escape: time, default: true}
      ttl: {type: duration, label: Keep for, help: By default it is kept until it is deleted.}
    outputs:
      created: {type: boolean}
      value: {type: any, help: What the key now holds.}
    sample: {created: true, value: 42}

  increment:
    name: Add to a number
    description: A key with no value counts as 0. Runs that add at once each get their own total.
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: stored_key, max_length: 250}
      by: {type: number, default: 1}
      ttl: {type: duration, label: Keep for, help: Counted from the first addition.}
    outputs:
      value: {type: number}
    sample: {value: 43}

  delete:
    name: Delete a value
    engine: true
    billed: false
    inputs:
      key: {required: true, escape: stored_key, max_length: 250}
    outputs:
      found: {type: boolean}
    sample: {found: true}
