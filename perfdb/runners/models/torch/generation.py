"""Text generation with a transformers model: greedy, with its key-value cache, and to an exact length."""

from dataclasses import replace
from time import perf_counter
from typing import Any

from perfdb.runners.models.failures import ModelError
from perfdb.runners.models.loading.torch_model import TorchModel
from perfdb.runners.models.request import ModelRequest


def for_generation(model: TorchModel, request: ModelRequest) -> TorchModel:
    """Set the model to generate the request's tokens, and keep only the prompt of its inputs."""
    from transformers import GenerationConfig

    module: Any = model.module
    if not module.can_generate() or "input_ids" not in model.kwargs:
        kind = type(module).__name__
        raise ModelError(f"{request.model} is a {kind}, which does not generate text from text. Use --mode infer.")
    _check_lengths(module.config, request)
    own, module.config.use_cache = module.generation_config, True
    # The model's own settings may sample, search with beams or stop early. With no end token, nothing stops it.
    module.generation_config = GenerationConfig(  # type: ignore[no-untyped-call]
        max_new_tokens=request.output_len,
        do_sample=False,
        use_cache=True,
        bos_token_id=own.bos_token_id,
        decoder_start_token_id=own.decoder_start_token_id,
    )
    prompt = {name: tensor for name, tensor in model.kwargs.items() if name in ("input_ids", "attention_mask")}
    return replace(model, kwargs=prompt)


def _check_lengths(config: Any, request: ModelRequest) -> None:
    longest, lengths = getattr(config, "max_position_embeddings", 0), (request.input_len or 0, request.output_len or 0)
    needed = max(lengths) if config.is_encoder_decoder else sum(lengths)
    if longest and needed > longest > 0:
        raise ModelError(
            f"{request.model} holds at most {longest} tokens, not {needed}. Lower --input-len or --output-len."
        )


class Generation:
    """One batch of requests as a step. It is transformers' streamer too, and so sees each token reach the host."""

    def __init__(self, model: TorchModel, output_len: int) -> None:
        self.first_token_times: list[float] = []
        """In seconds, for each call so far."""
        self._module: Any = model.module
        self._prompt, self._output_len = model.kwargs, output_len
        self._arrivals: list[float] = []

    def __call__(self) -> object:
        self._arrivals.clear()
        started = perf_counter()
        output = self._module.generate(**self._prompt, streamer=self)
        tokens = self._arrivals[1:]  # The prompt is streamed first.
        if len(tokens) != self._output_len:
            raise ModelError(f"The model made {len(tokens)} tokens, not the {self._output_len} of --output-len.")
        self.first_token_times.append(tokens[0] - started)
        return output

    def put(self, _: object) -> None:
        """Note that a token of each request has come."""
        self._arrivals.append(perf_counter())

    def end(self) -> None:
        """A streamer must have this."""
