name: torchtitan
summary: "torchtitan: the log of training"
recognise:
  any:
    - ['step: ', ' loss: ', ' memory: ', '%)  tps: ']
    - ['step: ', ' loss: ', ' memory: ', '%)  wps: ']
    - ['step: ', ' loss: ', ' memory: ', '%) tps: ']
    - ['Training starts at step ', ' capacity: ']
# The rates are those of one device, and the first line's include start-up.
metrics:
  throughput[per_gpu]:
    pattern: 'step: (?<!validate step: ) *{step} +loss: .* [tw]ps: +{value}'
    unit: tokens/s
    warmup: 1
    label: tps
  achieved_ops[per_gpu]: {pattern: 'step: +{step} +loss: .* tflops: +{value}', unit: TFLOP/s, warmup: 1, label: tflops}
  mfu: {pattern: 'step: +{step} +loss: .* mfu: +{value}%', unit: '%', warmup: 1}
  loss: 'step: (?<!validate step: ) *{step} +loss: +{value} .*memory: '
  eval_loss: {pattern: 'validate step: +{step} +loss: +{value}', label: validate loss}
  memory_reserved:
    pattern: 'step: (?<!validate step: ) *{step} +loss: .* memory: +{value}GiB'
    unit: GiB
    reduce: max
    better: lower
    label: memory
context:
  backend: torch
  benchmark: {pattern: ['Building (\S+ \S+) with [\w{]', 'Model (\S+ \S+) size: ']}
  hardware: {pattern: ' capacity: (.+?)(?: \(\d+\))? with [\d.]+GiB memory'}
  params:
    mode: train
    batch_size: {pattern: 'local batch size (\d+)'}
    seq_len: {pattern: '(?:sequence|context) length (\d+), total steps'}
  env:
    global_batch_size: {pattern: 'global batch size (\d+)'}
    tokens_per_step: {pattern: ' (\d+) tokens per train step'}
    mesh: {pattern: 'Building (?:\d-D )?device mesh with (?:parallelism: )?(.+)'}
run:
  start: 'Training starts at step \d'
  end: 'Training completed'
  excerpts: ok
  ranks: first
samples:
  - lines: |
      [rank0]:[titan] 2026-03-01 10:00:01,120 - root - INFO - Building heron 1B with ModelArgs(dim=2048)
      [rank0]:[titan] 2026-03-01 10:00:02,120 - root - INFO - CUDA capacity: NVIDIA L40S with 44.40GiB memory
      [rank0]:[titan] 2026-03-01 10:00:03,120 - root - INFO - Training starts at step 1
      [rank1]:[titan] 2026-03-01 10:00:03,121 - root - INFO - Training starts at step 1
      [rank0]:[titan] 2026-03-01 10:00:09,120 - root - INFO - step:  1  loss: 11.5  memory:  9.50GiB(21.40%)  tps: 310  tflops: 2.10  mfu: 0.58%
      [rank1]:[titan] 2026-03-01 10:00:09,121 - root - INFO - step:  1  loss: 11.5  memory:  9.50GiB(21.40%)  tps: 312  tflops: 2.11  mfu: 0.58%
      [rank0]:[titan] 2026-03-01 10:00:19,120 - root - INFO - step: 10  loss:  9.25  memory: 12.25GiB(27.59%)  tps: 8,400  tflops: 57.10  mfu: 15.77%
      [rank0]:[titan] 2026-03-01 10:00:21,120 - root - INFO - validate step: 10  loss:  9.5  memory: 14.00GiB(31.53%)  tps: 30,100
      [rank0]:[titan] 2026-03-01 10:00:22,120 - root - INFO - Training completed
    expect:
      - {'throughput[per_gpu]': 8400, 'achieved_ops[per_gpu]': 57.1, mfu: 15.77, loss: 9.25, eval_loss: 9.5,
         memory_reserved: 12.25, benchmark: heron 1B, hardware: L40S, status: ok}
