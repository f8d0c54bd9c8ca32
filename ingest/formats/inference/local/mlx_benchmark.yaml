name: mlx-benchmark
summary: "mlx_lm.benchmark: the averages, with each trial as a sample"
recognise: ['prompt_tps=', ', generation_tps=', ', peak_memory=']
metrics:
  throughput:
    pattern: 'Trial {step}: .* generation_tps={value}'
    headline: 'Averages: .* generation_tps={value}'
    unit: tokens/s
    label: generation_tps
  throughput[prefill]:
    pattern: 'Trial {step}: +prompt_tps={value}'
    headline: 'Averages: prompt_tps={value}'
    unit: tokens/s
    label: prompt_tps
  memory_peak:
    pattern: 'Trial {step}: .* peak_memory={value}'
    headline: 'Averages: .* peak_memory={value}'
    unit: GB
    label: peak_memory
  latency: {pattern: 'Trial {step}: .* total_time={value}', unit: s, label: total_time}
context:
  backend: mlx
  benchmark: {pattern: '--model[ =]["'']?(?:\S*/)?(\w[\w.-]*)'}
  params:
    input_len: {pattern: 'Timing with prompt_tokens=(\d+)'}
    output_len: {pattern: 'Timing with .* generation_tokens=(\d+)'}
    batch_size: {pattern: 'Timing with .* batch_size=(\d+)'}
run:
  start: 'Timing with prompt_tokens='
  end: 'Averages: prompt_tps='
  excerpts: ok
samples:
  - lines: |
      Timing with prompt_tokens=512, generation_tokens=128, batch_size=1.
      Trial 1:  prompt_tps=800.000, generation_tps=60.000, peak_memory=4.750, total_time=2.800
      Trial 2:  prompt_tps=820.000, generation_tps=61.000, peak_memory=4.750, total_time=2.700
      Averages: prompt_tps=810.000, generation_tps=60.500, peak_memory=4.750
    expect:
      - {throughput: 60.5, 'throughput[prefill]': 810, memory_peak: 4.75, latency: 2.75, output_len: 128, status: ok}
