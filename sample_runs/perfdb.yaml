# These logs have no git repository, so their commits are listed here, oldest first.
commits:
  - {name: "07be21a", subject: "Start the nightly suite", time: 2026-03-01T02:00:00Z}
  - {name: "c41d9e3", subject: "Pin the tokenizer version", time: 2026-03-02T02:00:00Z}
  - {name: "5fa80b7", subject: "Read shards in sorted order", time: 2026-03-03T02:00:00Z}
  - {name: "e2937cd", subject: "Log the learning rate at each interval", time: 2026-03-04T02:00:00Z}
  - {name: "81c5f4e", subject: "Share one config loader between backends", time: 2026-03-05T02:00:00Z}
  - {name: "3db6a92", subject: "Remove the unused mask cache", time: 2026-03-06T02:00:00Z}
  - {name: "a70e5c1", subject: "Fix the padding of the last batch", time: 2026-03-07T02:00:00Z}
  - {name: "6b1f38d", subject: "Fuse convolution and ReLU in INT8 builds", time: 2026-03-08T02:00:00Z}
  - {name: "f58c02b", subject: "Tidy the export scripts", time: 2026-03-09T02:00:00Z}
  - {name: "29ad7e6", subject: "Seed each data worker", time: 2026-03-10T02:00:00Z}
  - {name: "d3e4b58", subject: "Check shapes before export", time: 2026-03-11T02:00:00Z}
  - {name: "94f7a1c", subject: "Write checkpoints atomically", time: 2026-03-12T02:00:00Z}
  - {name: "1e6c8f0", subject: "Rename the attention modules", time: 2026-03-13T02:00:00Z}
  - {name: "b82d35a", subject: "Update the calibration set", time: 2026-03-14T02:00:00Z}
  - {name: "4c09e7f", subject: "Document the nightly suite", time: 2026-03-15T02:00:00Z}
  - {name: "7a3f1d4", subject: "Compute attention scores in fp32", time: 2026-03-16T02:00:00Z}
  - {name: "ed52b69", subject: "Fold layer norm into the next matmul on GroqChip", time: 2026-03-17T02:00:00Z}
  - {name: "38b7c0e", subject: "Retry failed data set downloads", time: 2026-03-18T02:00:00Z}
  - {name: "cf1a463", subject: "Drop support for Python 3.9", time: 2026-03-19T02:00:00Z}
  - {name: "9d64e2b", subject: "Keep every segment's logits during evaluation", time: 2026-03-20T02:00:00Z}

context:
  # The table's cpu row names no model. Its groq row keeps its own device.
  - path: "logs/{commit}/groq/*.log"
    hardware: Xeon Gold 6342
  - path: "logs/{commit}/{hardware}/stats.csv"
  - path: "logs/{commit}/{hardware}/{benchmark}.log"
