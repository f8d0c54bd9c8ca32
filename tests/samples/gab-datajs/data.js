window.BENCHMARK_DATA = {
  "lastUpdate": 1736000009000,
  "repoUrl": "https://example.invalid/store",
  "entries": {
    "Benchmark": [
      {
        "commit": {
          "author": {
            "name": "Some Author",
            "email": "author@example.invalid"
          },
          "id": "f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1",
          "message": "Tune the lexer <author@example.invalid>\n\nMore words.",
          "timestamp": "2025-01-01T10:00:00Z",
          "url": "https://example.invalid/commit/f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1f1"
        },
        "date": 1736000001000,
        "tool": "catch2",
        "benches": [
          {
            "name": "lex",
            "value": 950,
            "unit": "ns",
            "range": "\u00b1 4"
          }
        ]
      },
      {
        "commit": {
          "author": {
            "name": "Some Author",
            "email": "author@example.invalid"
          },
          "id": "a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2",
          "message": "Tune the lexer <author@example.invalid>\n\nMore words.",
          "timestamp": "2025-01-02T10:00:00Z",
          "url": "https://example.invalid/commit/a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2"
        },
        "date": 1736000002000,
        "tool": "catch2",
        "benches": [
          {
            "name": "lex",
            "value": 1.25,
            "unit": "us",
            "range": "\u00b1 4"
          }
        ]
      }
    ]
  }
}
