name: cerebras-tf
summary: "Cerebras with TensorFlow, until 2022: the log of training"
recognise:
  any:
    - [' steps/sec)', 'global step ', ': loss = ']
    - ['Training finished with ', ' samples in ', ' seconds, ']
metrics:
  throughput:
    headline: 'Training finished with \d+ samples in {number} seconds, {value} samples ?/ ?second'
    unit: samples/s
    label: samples/second
  time: {headline: 'Training finished with \d+ samples in {value} seconds', unit: s, label: total time}
  # The printed rate climbs as a mean since the start does, so its last reading sums up the run.
  throughput[steps]:
    pattern: 'global step {step}: loss = {number} \({value} steps/sec\)'
    unit: steps/s
    reduce: last
    label: steps/sec
  loss: 'global step {step}: loss = {value} \({number} steps/sec\)'
context:
  backend: cerebras
  hardware: {pattern: 'Programming (CS-\d) fabric'}
  params:
    mode: train
    batch_size: {pattern: 'batch_size set to {value}'}
  env:
    framework: TensorFlow
run:
  start: 'global step 0: '
  end: 'Training finished with .* samples ?/ ?second'
samples:
  - lines: |
      INFO:root:[input_fn] - batch(): batch_size set to 64
      INFO:root:Programming CS-2 fabric.
      INFO:tensorflow:global step 0: loss = 9.5 (0.8 steps/sec)
      INFO:tensorflow:global step 50: loss = 8.25 (12.4 steps/sec)
      INFO:tensorflow:Training finished with 6400 samples in 8.0 seconds, 800.0 samples/second.
      INFO:tensorflow:global step 0: loss = 9.75 (0.7 steps/sec)
    expect:
      - {throughput: 800.0, time: 8.0, 'throughput[steps]': 12.4, loss: 8.25, hardware: CS-2, batch_size: 64, status: ok}
      - {loss: 9.75, status: failed}
