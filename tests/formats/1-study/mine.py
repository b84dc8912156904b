class Skip:
    def rerank(self, pool, length, context):
        return pool[:, 1 : length + 1]
