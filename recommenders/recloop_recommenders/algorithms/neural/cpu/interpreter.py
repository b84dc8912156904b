"""Runs a tape on a share of a batch, and finds the layers' gradients."""

from recloop_recommenders.algorithms.neural.cpu import attention_kernels as attention
from recloop_recommenders.algorithms.neural.cpu import layer_kernels as plain
from recloop_recommenders.algorithms.neural.cpu.gru_kernels import Gru, gru_backwards, gru_forwards
from recloop_recommenders.algorithms.neural.cpu.matrices import add_scaled, clear, rows_of
from recloop_recommenders.algorithms.neural.cpu.products import Workspace, multiply_transposed
from recloop_recommenders.algorithms.neural.cpu.tape import BY_POSITION, Kind, Share, Tape, layer_of, value_of
from recloop_recommenders.compiled import inner_kernel
from recloop_schemas.data.arrays import Int64s


@inner_kernel
def run_tape(tape: Tape, share: Share, windows: Int64s, space: Workspace, backwards: bool) -> None:
    """Forwards, compute the values and clear their gradients. Backwards, pass the output's gradient on."""
    count, values, length = len(tape.operations), tape.values, share.length
    for number in range(count):
        operation = tape.operations[count - 1 - number if backwards else number]
        kind, scale, out = operation["kind"], operation["scale"], value_of(values, operation["out"], share)
        left, right = value_of(values, operation["left"], share), value_of(values, operation["right"], share)
        # Those that the operation would have; not all have them.
        layer = layer_of(tape.layers, min(operation["layer"], len(tape.layers) - 1))
        kept = value_of(values, min(operation["out"] + 1, len(values) - 1), share)
        if not backwards:
            clear(out.gradient)

        if kind == Kind.LINEAR:
            plain.linear(out, left, layer, space, backwards)
        elif kind in (Kind.ADD_BIAS.value, Kind.ADD_POSITIONS.value):
            plain.add_rows(out, left, scale, layer.state, 1 if kind == Kind.ADD_BIAS else length, backwards)
        elif kind == Kind.ADD:
            plain.add(out, left, right, backwards)
        elif kind == Kind.RELU:
            plain.relu(out, left, backwards)
        elif kind == Kind.DROPOUT:
            plain.dropout(out, left, right.data, windows, backwards)
        elif kind == Kind.LAYER_NORM:
            plain.layer_norm(out, left, layer.state, kept, backwards)
        elif kind == Kind.APPEND_ONE:
            plain.append_one(out, left, backwards)
        elif kind == Kind.DOT_LOGITS:
            attention.dot_logits(out, left, right, scale, length, backwards)
        elif kind == Kind.ADDITIVE_LOGITS:
            attention.additive_logits(out, left, right, layer.state, kept.gradient, length, backwards)
        elif kind == Kind.SOFTMAX:
            attention.softmax(out, left, length, backwards)
        elif kind == Kind.ATTEND:
            attention.attend(out, left, right, length, backwards)
        else:
            at, candidate = operation["out"], layer_of(tape.layers, operation["layer"] + 1)
            opened, passed = value_of(values, at + 2, share), value_of(values, at + 3, share)
            gru = Gru(out, left, kept, opened, passed, value_of(values, at + 4, share), layer, candidate)
            if backwards:
                gru_backwards(gru, length, space)
            else:
                gru_forwards(gru, rows_of(tape.state, share.first // length, share.plays), length, space)


@inner_kernel
def find_layer_gradient(tape: Tape, number: int, batch: Share, space: Workspace) -> None:
    source, gradient = tape.links[number]["source"], layer_of(tape.layers, number).gradient
    slopes = value_of(tape.values, tape.links[number]["target"], batch).gradient
    if source >= 0:
        multiply_transposed(value_of(tape.values, source, batch).data, slopes, gradient, space)
    else:
        clear(gradient)
        for play in range(batch.plays):
            add_scaled(gradient, play % batch.length if source == BY_POSITION else 0, 1.0, slopes, play)
