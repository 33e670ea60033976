"""Each example checks its own answer."""

import numpy as np
import pytest
import safetensors.numpy
from conftest import ROOT, gk, script


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.gk")), ids=lambda path: path.stem)
def test_example(path):
    assert "assert" in path.read_text()
    assert gk(path).stdout != ""


def gpt2_logits(weights, tokens, layers, heads):
    """The model as its paper gives it, in f64."""
    w = {name.removeprefix("transformer."): np.float64(array) for name, array in weights.items()}

    def norm(x, name):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
        return standard * w[f"{name}.weight"] + w[f"{name}.bias"]

    def dense(x, name):
        return x @ w[f"{name}.weight"] + w[f"{name}.bias"]

    def head(q, k, v):
        scores = np.tril(np.exp(q @ k.T / np.sqrt(q.shape[1])))
        return scores / scores.sum(1, keepdims=True) @ v

    x = w["wte.weight"][tokens] + w["wpe.weight"][: len(tokens)]
    for h in (f"h.{layer}" for layer in range(layers)):
        parts = np.hsplit(dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn"), 3)
        mixed = map(head, *(np.hsplit(part, heads) for part in parts))
        x = x + dense(np.hstack(list(mixed)), f"{h}.attn.c_proj")
        y = dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc")
        y = 0.5 * y * (1 + np.tanh(np.sqrt(2 / np.pi) * (y + 0.044715 * y**3)))
        x = x + dense(y, f"{h}.mlp.c_proj")
    return w["wte.weight"] @ norm(x[-1], "ln_f")


def test_gpt2_agrees_with_numpy():
    example = (ROOT / "examples/gpt2.gk").read_text()
    gk(script(example + 'save("last.npz", tokens=tokens, logits=logits)'))
    last = np.load("last.npz")
    weights = safetensors.numpy.load_file("random.safetensors")
    right = gpt2_logits(weights, last["tokens"][:-1], layers=2, heads=12)
    np.testing.assert_allclose(last["logits"], right, rtol=0, atol=1e-5)
