"""A slow and obvious twin of native/unigram/. It lists every path, so texts must be short."""

from collections import Counter

MAX_CHARS = 31


def paths(text, tokens, start=0):
    """Every way to cut the text, as (start, end, is_token). Any character may also fall back to its bytes."""
    if start == len(text):
        yield ()
        return
    steps = [(start, end, True) for end in range(start + 1, len(text) + 1) if text[start:end] in tokens]
    for step in [*steps, (start, start + 1, False)]:
        for rest in paths(text, tokens, step[1]):
            yield (step, *rest)


def length(text, path):
    return sum(1 if is_token else len(text[start].encode()) for start, _, is_token in path)


def _from_the_end(path):
    """Sorts first the path whose last token is longest, and a token before a byte."""
    return [(start, not is_token) for start, _, is_token in reversed(path)]


def count(texts, weights, tokens):
    """The number of tokens; then by token the uses, the texts that use it and the loss; then the candidates."""
    total, uses, windows, losses, candidates = 0, Counter(), Counter(), Counter(), Counter()
    for text, weight in zip(texts, weights, strict=True):
        every = sorted(paths(text, tokens), key=lambda path, text=text: (length(text, path), _from_the_end(path)))
        best = every[0]
        total += weight * length(text, best)
        windows.update({text[start:end]: weight for start, end, is_token in best if is_token})
        for step, following in zip(best, [*best[1:], None], strict=False):
            piece = text[step[0] : step[1]]
            if not step[2]:
                candidates[piece] += weight * (len(piece.encode()) - 1)
                continue
            loss = length(text, next(path for path in every if step not in path)) - length(text, best)
            uses[piece] += weight
            losses[piece] += weight * loss
            if following and following[2] and following[1] - step[0] <= MAX_CHARS:
                candidates[text[step[0] : following[1]]] += weight
    return total, +uses, windows, +losses, +candidates


def align(word, boundaries, ties):
    """For one word whose paths all differ in cost: by token the uses, wanted uses and loss; the overlap; candidates."""

    def agreement(path):
        return sum(2 if start in boundaries else -1 for start, _, _ in path[1:])

    def cost(path):
        return length(word, path), sum(ties.get(word[start:end], 0) for start, end, _ in path)

    def pieces(path):
        return Counter(word[start:end] for start, end, is_token in path if is_token)

    def encodings(tokens):
        every = paths(word, tokens)
        return [path for path in every if all(is_token or word[start] not in ties for start, _, is_token in path)]

    every = sorted(encodings(ties), key=cost)
    best, losses, candidates = every[0], Counter(), Counter()
    wanted = min(every, key=lambda path: (length(word, path), -agreement(path), cost(path)))
    for step in best:
        other = next((path for path in every if step not in path), best)
        losses[word[step[0] : step[1]]] += (agreement(best) - agreement(other)) * step[2]
    edges = sorted({0, *boundaries, len(word)})
    for start, end in ((start, end) for start in edges for end in edges if 2 <= end - start < len(word)):
        if (piece := word[start:end]) not in ties:
            others = (path for path in encodings({*ties, piece}) if (start, end, True) in path)
            once = (path for path in others if pieces(path)[piece] == 1)
            path = min(once, key=cost)
            if length(word, path) <= length(word, best) and agreement(path) > agreement(best):
                candidates[piece] += agreement(path) - agreement(best)
    cuts = {start for start, _, _ in best[1:]}
    overlap = len(boundaries), len(cuts), len(cuts & boundaries)
    return pieces(best), pieces(wanted), {piece: loss for piece, loss in losses.items() if loss}, overlap, candidates


def _fewest_to_each_place(text, tokens, banned=None):
    fewest = [0]
    for end in range(1, len(text) + 1):
        starts = (start for start in range(max(end - MAX_CHARS, 0), end) if text[start:end] in tokens)
        through_tokens = (fewest[start] + 1 for start in starts if (start, end) != banned)
        fewest.append(min([fewest[-1] + len(text[end - 1].encode()), *through_tokens]))
    return fewest


def fewest_tokens(text, tokens):
    """The length of the shortest path, for texts of any length."""
    return _fewest_to_each_place(text, tokens)[-1]


def losses(text, tokens):
    """Each token's loss, for texts of any length. It searches again without each token of the shortest path."""
    fewest, found, end = _fewest_to_each_place(text, tokens), Counter(), len(text)
    while end:
        starts = (start for start in range(end) if text[start:end] in tokens and fewest[start] + 1 == fewest[end])
        if (start := next(starts, None)) is not None:
            found[text[start:end]] += _fewest_to_each_place(text, tokens, (start, end))[-1] - fewest[-1]
        end = end - 1 if start is None else start
    return +found
