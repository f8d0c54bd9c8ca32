{"tracker": "mlflow", "id": "5be1", "experiment": "heron", "status": "FINISHED", "time": 1772359200.5}
{"params": {"batch_size": "8"}}
{"tag": "latency_ms", "step": 0, "value": 4.5}
