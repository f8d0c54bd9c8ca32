name: mlx-generate
summary: "mlx_lm.generate and mlx_vlm: the rates of each answer"
recognise: ['Generation: ', ' tokens-per-sec']
metrics:
  throughput: {headline: 'Generation: (?:\d+ tokens, )?{value} tokens-per-sec', unit: tokens/s, label: Generation}
  throughput[prefill]: {headline: 'Prompt: (?:\d+ tokens, )?{value} tokens-per-sec', unit: tokens/s, label: Prompt}
  memory_peak: {headline: 'Peak memory: {value} GB', unit: GB, label: Peak memory}
context:
  backend: mlx
  benchmark: {pattern: '--model[ =]["'']?(?:\S*/)?(\w[\w.-]*)'}
  params:
    input_len: {pattern: 'Prompt: (\d+) tokens, '}
run:
  start: 'Prompt: (?:\d+ tokens, )?[\d.]+ tokens-per-sec'
samples:
  - lines: |
      $ mlx_lm.generate --model birds/heron-4bit --prompt "Name a bird."
      Prompt: 14 tokens, 210.500 tokens-per-sec
      Generation: 100 tokens, 61.250 tokens-per-sec
      Peak memory: 4.625 GB
      Prompt: 190.000 tokens-per-sec
      Generation: 60.000 tokens-per-sec
      $ mlx_lm.generate --model birds/egret-8bit/
      Prompt: 14 tokens, 110.500 tokens-per-sec
      Generation: 100 tokens, 31.000 tokens-per-sec
    expect:
      - {throughput: 61.25, 'throughput[prefill]': 210.5, memory_peak: 4.625, benchmark: heron-4bit, input_len: 14}
      - {throughput: 60, benchmark: heron-4bit}
      - {throughput: 31, benchmark: egret-8bit}
