name: ollama-json
summary: "ollama's API: the last object of each answer"
recognise: ['"eval_count"', '"eval_duration"', '"total_duration"', '"done"']
read: json
fields:
  model: benchmark
  created_at: time
  eval_count: {metric: throughput, per: eval_duration, unit: tokens/ns}
  prompt_eval_count: {metric: 'throughput[prefill]', per: prompt_eval_duration, unit: tokens/ns}
  total_duration: {metric: latency, unit: ns}
  prompt_eval_duration: {metric: 'latency[prefill]', unit: ns}
  eval_duration: {metric: 'latency[decode]', unit: ns}
  load_duration: {metric: load_time, unit: ns}
  '*': ignore
context: {backend: ollama}
samples:
  - lines: |
      {"model": "heron:8b", "response": "Egret", "done": false}
      {"model": "heron:8b", "done": true, "total_duration": 2500000000, "eval_count": 90, "eval_duration": 2000000000}
    expect:
      - {throughput: 45 tokens/s, latency: 2.5 s, benchmark: 'heron:8b'}
