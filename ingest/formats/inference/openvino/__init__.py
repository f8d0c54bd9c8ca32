"""OpenVINO's benchmark_app: its console output and its report files."""
