key: digest
name: Digest
description: Collects entries across runs, to be sent on together. Its steps are not counted as tasks.

actions:
  append:
    name: Add an entry
    description: The steps that follow run only when the digest is released, by count or schedule.
    engine: true
    billed: false
    inputs:
      name: {required: true, escape: stored_key, max_length: 250, help: The Zaps of an account share digests by name.}
      entry: {type: any, escape: time}
      count: {type: integer, help: Release the digest when it has this many entries.}
      cron: {help: "Release it at these times, such as `0 9 * * 1`."}
      timezone: {help: "For `cron`, such as Europe/London. By default UTC."}
      every: {type: duration, help: Release it this long after its first entry.}
    exclusive: [cron, every]
    outputs:
      entries: {type: list, help: Oldest first.}
      count: {type: integer}
      text: {help: "The entries, one to a line."}
    sample: {entries: [Order 1041, Order 1042], count: 2, text: "Order 1041\nOrder 1042"}

  release:
    name: Release a digest
    description: Takes all its entries. If it has none, the steps that follow are skipped.
    engine: true
    billed: false
    inputs:
      name: {required: true, escape: stored_key, max_length: 250}
    outputs:
      entries: {type: list, help: Oldest first.}
      count: {type: integer}
      text: {help: "The entries, one to a line."}
    sample: {entries: [Order 1041, Order 1042], count: 2, text: "Order 1041\nOrder 1042"}
