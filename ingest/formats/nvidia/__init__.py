"""The logs of NVIDIA's DeepLearningExamples, alone or in Lambda's tree of results."""
