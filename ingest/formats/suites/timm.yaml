name: timm
summary: "timm's benchmark.py: its CSV or JSON, a row for each model"
recognise: {any: [[infer_samples_per_sec, infer_step_time], [train_samples_per_sec, train_step_time]]}
tables:
  - fields: &fields
      model: benchmark
      # A row may hold both inference and training, each with the batch size that fitted in memory.
      infer_samples_per_sec:
        metric: throughput
        unit: samples/s
        context: &infer {params: {mode: infer, batch_size: '{infer_batch_size}', image_size: '{infer_img_size}'}}
      infer_step_time: {metric: latency, unit: ms, context: *infer}
      train_samples_per_sec:
        metric: throughput
        unit: samples/s
        context: &train {params: {mode: train, batch_size: '{train_batch_size}', image_size: '{train_img_size}'}}
      train_step_time: {metric: latency, unit: ms, context: *train}
      train_fwd_time: {metric: 'latency[forward]', unit: ms, context: *train}
      train_bwd_time: {metric: 'latency[backward]', unit: ms, context: *train}
      train_opt_time: {metric: 'latency[optimizer]', unit: ms, context: *train}
      error: failure
      '*': ignore
  - {read: json, fields: *fields}
context:
  backend: torch
  params:
    precision: {pattern: 'Benchmarking in (\w+) precision'}
    layout: {pattern: 'Benchmarking in \w+ precision\. (\w+) layout'}
samples:
  - lines: |
      model,infer_samples_per_sec,infer_step_time,infer_batch_size,infer_img_size,train_samples_per_sec,train_step_time,train_batch_size,train_img_size
      heron_s,5120.5,49.9,256,224,1280.25,99.5,128,224
    expect:
      - {throughput: 5120.5, latency: 49.9, mode: infer, batch_size: 256, image_size: 224, benchmark: heron_s}
      - {throughput: 1280.25, mode: train, batch_size: 128}
