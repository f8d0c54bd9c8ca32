name: mlx-lora
summary: "mlx_lm.lora: the log of fine-tuning"
recognise: ['Iter ', ': Train loss ', ', Tokens/sec ']
metrics:
  throughput: {pattern: 'Iter {step}: Train loss .* Tokens/sec {value}', unit: tokens/s, label: Tokens/sec}
  throughput[steps]: {pattern: 'Iter {step}: Train loss .* It/sec {value}', unit: steps/s, label: It/sec}
  loss: {pattern: 'Iter {step}: Train loss {value}', label: Train loss}
  eval_loss: {pattern: 'Iter {step}: Val loss {value}', label: Val loss}
  memory_peak: {pattern: 'Iter {step}: Train loss .* Peak mem {value} GB', unit: GB, reduce: max, label: Peak mem}
context:
  backend: mlx
  benchmark: {pattern: '--model[ =]["'']?(?:\S*/)?(\w[\w.-]*)'}
  params:
    mode: train
    batch_size: {pattern: '--batch-size[ =](\d+)'}
# Older versions print no last line, so a run that was cut off cannot be told.
run:
  start: 'Starting training\.\.\.'
  ranks: first
samples:
  - lines: |
      Starting training..., iters: 20
      Iter 1: Val loss 2.750, Val took 9.100s
      Iter 10: Train loss 2.250, Learning Rate 1.000e-05, It/sec 1.000, Tokens/sec 400.000, Trained Tokens 4000, Peak mem 5.125 GB
      Iter 20: Train loss 1.750, Learning Rate 1.000e-05, It/sec 1.100, Tokens/sec 440.000, Trained Tokens 8000, Peak mem 5.250 GB
    expect:
      - {throughput: 420, 'throughput[steps]': 1.05, loss: 1.75, eval_loss: 2.75, memory_peak: 5.25, status: ok}
