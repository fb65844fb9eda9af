"""A user's mistakes. A type checker must flag exactly the lines that are marked."""

import gaugekit as gk
from gaugekit_hierarchical import ZeroSum, k_order, pairwise


class NoGauge:
    def projection(self, embedding: gk.Embedding) -> int:
        return 0


space = gk.SequenceSpace(gk.DNA, 3)
model = gk.Model(pairwise(space), [0.0])

gk.SequenceSpace(gk.DNA, "3")  # mistake
k_order(space)  # mistake
model.fix("zero-sum")  # mistake
model.fix(NoGauge())  # mistake
model.coefficient({0: 1})  # mistake
model.theta = model.theta  # mistake
name: str = model.coefficient({})  # mistake
gk.Model(space, [0.0])  # mistake
gk.fit(pairwise(space), ["ACG"], [1.0], gauge="zero-sum")  # mistake
gk.testing.check_gauge(pairwise(space), ZeroSum())  # mistake
gk.registry.gauge(3)  # mistake
print(gk.linalg.null_space([[1]]).nullity)  # mistake
gk.no_such_name()  # mistake
