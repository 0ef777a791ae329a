"""Cycles in a graph of "must come before"."""

from collections import defaultdict, deque


class Graph:
    def __init__(self):
        self._edges = defaultdict(dict)

    def add(self, before, after, why):
        if before != after:
            self._edges[before].setdefault(after, why)

    def cycles(self):
        """One short cycle of each tangle, as a list of (node, why it precedes the next)."""
        return [self._cycle_in(component) for component in self._components()]

    def _components(self):
        """Tarjan's strongly connected components of more than one node, without recursion."""
        order, low, pending, closed = {}, {}, [], set()
        for root in list(self._edges):
            if root in order:
                continue
            path = [(root, iter(self._edges[root]))]
            order[root] = low[root] = len(order)
            pending.append(root)
            while path:
                node, successors = path[-1]
                for successor in successors:
                    if successor not in order:
                        order[successor] = low[successor] = len(order)
                        pending.append(successor)
                        path.append((successor, iter(self._edges[successor])))
                        break
                    if successor not in closed:
                        low[node] = min(low[node], order[successor])
                else:
                    path.pop()
                    if path:
                        low[path[-1][0]] = min(low[path[-1][0]], low[node])
                    if low[node] == order[node]:
                        component = [pending.pop()]
                        while component[-1] != node:
                            component.append(pending.pop())
                        closed.update(component)
                        if len(component) > 1:
                            yield component

    def _cycle_in(self, component):
        start, members = component[-1], set(component)
        came_from, frontier = {}, deque([start])
        while start not in came_from:
            node = frontier.popleft()
            for successor in self._edges[node]:
                if successor in members and successor not in came_from:
                    came_from[successor] = node
                    frontier.append(successor)
        cycle, node = [], start
        while not cycle or node != start:
            cycle.append((came_from[node], self._edges[came_from[node]][node]))
            node = came_from[node]
        return cycle[::-1]
