"""The published formulas, one example at a time and left to autograd."""

import torch
from torch.nn import functional


def loss_of(name, target, negatives, regularisation=1.0):
    weights = negatives.softmax(0)
    if name == "bpr-max":
        ranking = -torch.log((weights * torch.sigmoid(target - negatives)).sum() + 1e-24)
        return ranking + regularisation * (weights * negatives**2).sum()
    if name == "top1-max":
        return (weights * (torch.sigmoid(negatives - target) + torch.sigmoid(negatives**2))).sum()
    return -torch.cat([target[None], negatives]).log_softmax(0)[0]


def loss_of_row(name, scores, own, regularisation=1.0):
    return loss_of(name, scores[own], torch.cat([scores[:own], scores[own + 1 :]]), regularisation)


def gru(layers, projected, h):
    x_r, x_z, x_g = (projected + layers["bias"]).chunk(3)
    u_r, u_z = layers["gates"].chunk(2, 1)
    r, z = torch.sigmoid(x_r + h @ u_r), torch.sigmoid(x_z + h @ u_z)
    return (1 - z) * h + z * torch.tanh(x_g + (r * h) @ layers["candidate"])


def gru4rec_step(weights, item, h):
    shared = "inputs" not in weights
    return gru(
        weights, weights["items"][item, :-1] @ weights["input"] if shared else weights["inputs"][item], h
    )


def gru4rec_scores(weights, h):
    return weights["items"][:, :-1] @ h + weights["items"][:, -1]


def gru4rec(weights, query):
    h = torch.zeros_like(weights["candidate"][0])
    for item in query:
        h = gru4rec_step(weights, item, h)
    return gru4rec_scores(weights, h)


def narm(weights, query):
    states = [torch.zeros_like(weights["candidate"][0])]
    for item in query:
        states.append(gru(weights, weights["items"][item] @ weights["input"], states[-1]))
    states, last = torch.stack(states[1:]), states[-1]
    attention = (
        torch.sigmoid(states @ weights["earlier"] + last @ weights["latest"]) @ weights["attention"]
    ).softmax(0)
    return weights["items"] @ (torch.cat([attention @ states, last]) @ weights["output"])


def sasrec(weights, query):
    def linear(name, x):
        return x @ weights[name].T + weights[f"{name}_bias"]

    def norm(name, x):
        standard = (x - x.mean(1, keepdim=True)) / (x.var(1, correction=0, keepdim=True) + 1e-8).sqrt()
        return standard * weights[name] + weights[f"{name}_bias"]

    x = weights["items"][query] * weights["items"].shape[1] ** 0.5 + weights["positions"][: len(query)]
    for block in range(sum(f"query{number}" in weights for number in range(12))):
        normed = norm(f"attention_norm{block}", x)
        heads = linear(f"query{block}", normed), linear(f"key{block}", x), linear(f"value{block}", x)
        y = norm(
            f"feed_norm{block}", normed + functional.scaled_dot_product_attention(*heads, is_causal=True)
        )
        x = y + linear(f"second{block}", linear(f"first{block}", y).relu())
    return weights["items"] @ norm("last_norm", x)[-1]


SCORES = {"gru4rec": gru4rec, "narm": narm, "sasrec": sasrec}


def copy_of(weights):
    """Every weight by name, in double precision and ready for autograd."""
    tables = {name: table.weights for name, table in weights.tables.items() if name != "layers"}
    return {name: value.double().requires_grad_() for name, value in (tables | weights.layers).items()}
