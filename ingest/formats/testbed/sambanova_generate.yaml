name: sambanova-generate
summary: "SambaNova Model Zoo: the summary of text generation"
recognise: ['time to first token ', 'tokens/second excluding first token ']
metrics:
  ttft: {headline: 'time to first token {value}s', unit: s, label: time to first token}
  tpot: {headline: 'tokens, +excluding first token {value}s', unit: s, label: "tokens, excluding first token"}
  throughput: {headline: 'tokens/second overall {value}', unit: tokens/s, label: tokens/second overall}
  throughput[decode]:
    headline: 'tokens/second excluding first token {value}'
    unit: tokens/s
    label: tokens/second excluding first token
  # `Total Latency` is left out: it is not the time of all the tokens that were generated.
context:
  backend: sambaflow
  hardware: RDU
  params:
    mode: infer
    output_len: {pattern: 'Generating {value} tokens \.\.\.'}
run:
  end: 'tokens/second overall '
samples:
  - lines: |
      Generating 16 tokens ...
      latencies
          time to first token 0.7500s
          tokens,  excluding first token 0.1250s
          Total Latency 0.8750s
      throughputs
          tokens/second excluding first token 8.0000
          tokens/second overall 6.0952
    expect:
      - {ttft: 0.75, tpot: 0.125, 'throughput[decode]': 8.0, throughput: 6.0952, output_len: 16, status: ok}
