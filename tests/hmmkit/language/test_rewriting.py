from hmmkit.language import WordNetwork, equal_choices, excluding, trimmed


def sentences(network, most=4):
    """The best weight of each short sentence, by trying every path."""
    best, waiting = {}, [(network.start, (), 0.0)]
    for junction, words, weight in waiting:
        if junction == network.end:
            best[words] = max(best.get(words, weight), weight)
        for link in network.leaving()[junction]:
            longer = (*words, network.vocabulary[word]) if (word := network.words[link]) >= 0 else words
            if len(longer) <= most:
                waiting.append((network.targets[link], longer, weight + network.weights[link]))
    return best


def test_rewriting_keeps_the_sentences(rng):
    for _ in range(40):
        sources, targets, words = rng.integers(5, size=9), rng.integers(5, size=9), rng.integers(2, size=9)
        words[(sources < targets) & (rng.random(9) < 0.6)] = -1
        network = WordNetwork(sources, targets, words, -rng.random(9), "AB", 5, 0, 3)
        if every := sentences(network):
            assert sentences(trimmed(network)) == every
            assert sentences(equal_choices(network)).keys() == every.keys()
            unwanted = [sentence for sentence in every if rng.random() < 0.5]
            assert sentences(excluding(network, unwanted)) == {key: every[key] for key in every.keys() - set(unwanted)}
