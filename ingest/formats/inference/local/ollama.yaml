name: ollama
summary: "ollama run --verbose: the rates and times of each answer"
recognise: ['eval rate: ', ' tokens/s']
metrics:
  throughput: {headline: 'eval rate:(?<!prompt eval rate:)\s+{value} tokens/s', unit: tokens/s, label: eval rate}
  throughput[prefill]: {headline: 'prompt eval rate:\s+{value} tokens/s', unit: tokens/s, label: prompt eval rate}
  latency: {headline: 'total duration:\s+{duration}', unit: s, label: total duration}
  latency[prefill]: {headline: 'prompt eval duration:\s+{duration}', unit: s, label: prompt eval duration}
  latency[decode]: {headline: 'eval duration:(?<!prompt eval duration:)\s+{duration}', unit: s, label: eval duration}
  load_time: {headline: 'load duration:\s+{duration}', unit: s, label: load duration}
context:
  backend: ollama
  benchmark: {pattern: 'ollama run(?: --(?:keepalive|format) \S+| --\S+)* (\w[\w./:-]*)'}
run:
  end: 'eval rate:(?<!prompt eval rate:)\s+[\d.]+ tokens/s'
samples:
  - lines: |
      $ ollama run --verbose heron:8b "Name a bird."
      total duration:       1m2.5s
      load duration:        41.25ms
      prompt eval count:    12 token(s)
      prompt eval duration: 400ms
      prompt eval rate:     30.00 tokens/s
      eval count:           310 token(s)
      eval duration:        1m2s
      eval rate:            5.00 tokens/s
    expect:
      - {throughput: 5, 'throughput[prefill]': 30, latency: 62.5, 'latency[prefill]': 0.4, 'latency[decode]': 62,
         load_time: 0.04125, benchmark: 'heron:8b', status: ok}
