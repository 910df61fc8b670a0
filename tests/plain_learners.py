"""The boxes of Sutton and Barto in plain Python, which draw random numbers in the order that the learners do."""

from collections import defaultdict

import numpy as np


class Plain:
    """Each learner is a method that plays one episode, and returns its total."""

    def __init__(self, P, start, gamma, seed, max_steps, initial=0.0):
        self.P, self.start, self.gamma, self.max_steps = P, start, gamma, max_steps
        self.draw = np.random.default_rng(seed).random
        self.Q, self.Q1, self.Q2 = ({s: [initial] * len(P[s]) for s in P} for _ in range(3))
        self.V = dict.fromkeys(P, initial)
        self.seen, self.queue, self.returns = {}, {}, defaultdict(list)
        self.predecessors = defaultdict(set)

    def any_of(self, choices):
        return choices[int(self.draw() * len(choices))]

    def by_chance(self, chances):
        return int(np.searchsorted(np.cumsum(chances), self.draw(), side="right"))

    def epsilon_greedy(self, s, epsilon):
        explores = self.draw() < epsilon
        return self.any_of([a for a in self.P[s] if explores or self.Q[s][a] == max(self.Q[s])])

    def take(self, s, a):
        _, next_s, reward, ends = self.P[s][a][self.by_chance([outcome[0] for outcome in self.P[s][a]])]
        return reward, next_s, ends

    def steps(self, epsilon):
        """For a learner that chooses each action after its last update."""
        s = self.by_chance(self.start)
        self.total = 0
        for _ in range(self.max_steps):
            a = self.epsilon_greedy(s, epsilon)
            reward, next_s, ends = self.take(s, a)
            self.total += reward
            yield s, a, reward, next_s, ends
            s = next_s
            if ends:
                return

    def error(self, s, a, reward, next_s, ends):
        return reward + self.gamma * (0 if ends else max(self.Q[next_s])) - self.Q[s][a]

    def q_learning(self, alpha, epsilon):
        return self.dyna_q(alpha, epsilon, planning_steps=0)

    def dyna_q(self, alpha, epsilon, planning_steps=5):
        for s, a, *outcome in self.steps(epsilon):
            self.Q[s][a] += alpha * self.error(s, a, *outcome)
            self.seen.setdefault(s, {})[a] = outcome
            for _ in range(planning_steps):
                past_s = self.any_of(list(self.seen))
                past_a = self.any_of(list(self.seen[past_s]))
                self.Q[past_s][past_a] += alpha * self.error(past_s, past_a, *self.seen[past_s][past_a])
        return self.total

    def expected_sarsa(self, alpha, epsilon):
        for s, a, reward, next_s, ends in self.steps(epsilon):
            q = self.Q[next_s]
            chances = [epsilon / len(q) + (1 - epsilon) * (each == max(q)) / q.count(max(q)) for each in q]
            later = 0 if ends else sum(chance * each for chance, each in zip(chances, q, strict=True))
            self.Q[s][a] += alpha * (reward + self.gamma * later - self.Q[s][a])
        return self.total

    def double_q_learning(self, alpha, epsilon):
        for s, a, reward, next_s, ends in self.steps(epsilon):
            one, other = (self.Q1, self.Q2) if self.draw() < 0.5 else (self.Q2, self.Q1)
            best = [b for b in self.P[next_s] if one[next_s][b] == max(one[next_s])]
            later = 0 if ends else other[next_s][self.any_of(best)]
            one[s][a] += alpha * (reward + self.gamma * later - one[s][a])
            self.Q[s][a] = (self.Q1[s][a] + self.Q2[s][a]) / 2
        return self.total

    def prioritized_sweeping(self, alpha, epsilon, planning_steps=5, theta=1e-4):
        def offer(pair):
            priority = abs(self.error(*pair, *self.seen[pair]))
            if priority > theta:
                self.queue[pair] = max(priority, self.queue.get(pair, 0))

        for s, a, reward, next_s, ends in self.steps(epsilon):
            self.seen[s, a] = reward, next_s, ends
            self.predecessors[next_s].add((s, a))
            offer((s, a))
            for _ in range(planning_steps):
                if not self.queue:
                    break
                first = min(self.queue, key=lambda pair: (-self.queue[pair], pair))
                del self.queue[first]
                self.Q[first[0]][first[1]] += alpha * self.error(*first, *self.seen[first])
                for pair in self.predecessors[first[0]]:
                    if self.seen[pair][1:] == (first[0], False):
                        offer(pair)
        return self.total

    def monte_carlo(self, alpha, epsilon):
        episode = list(self.steps(epsilon))
        *_, last, ends = episode[-1]
        G = 0 if ends else self.Q[last][self.epsilon_greedy(last, epsilon)]
        pairs = [(s, a) for s, a, *_ in episode]
        for t, (s, a, reward, *_) in reversed(list(enumerate(episode))):
            G = self.gamma * G + reward
            if (s, a) not in pairs[:t]:
                self.returns[s, a].append(G)
                mean = sum(self.returns[s, a]) / len(self.returns[s, a])
                self.Q[s][a] = mean if alpha is None else self.Q[s][a] + alpha * (G - self.Q[s][a])
        return self.total

    def update_by_n_steps(self, rewards, later, n_steps, is_last, update):
        t = len(rewards) - 1
        for tau in range(max(t - n_steps + 1, 0), t + 1) if is_last else [t - n_steps + 1]:
            if tau >= 0:
                G = sum(self.gamma**k * reward for k, reward in enumerate(rewards[tau:]))
                update(tau, G + self.gamma ** (t + 1 - tau) * later)

    def sarsa(self, alpha, epsilon, n_steps=1):
        def update(tau, G):
            s, a = pairs[tau]
            self.Q[s][a] += alpha * (G - self.Q[s][a])

        s = self.by_chance(self.start)
        pairs, rewards, is_last = [(s, self.epsilon_greedy(s, epsilon))], [], False
        while not is_last:
            reward, s, ends = self.take(*pairs[-1])
            rewards.append(reward)
            pairs.append((s, None if ends else self.epsilon_greedy(s, epsilon)))
            is_last = ends or len(rewards) == self.max_steps
            self.update_by_n_steps(rewards, 0 if ends else self.Q[s][pairs[-1][1]], n_steps, is_last, update)
        return sum(rewards)

    def td_prediction(self, alpha, policy, n_steps=1):
        def update(tau, G):
            self.V[states[tau]] += alpha * (G - self.V[states[tau]])

        states, rewards, is_last = [self.by_chance(self.start)], [], False
        while not is_last:
            reward, s, ends = self.take(states[-1], self.by_chance(policy[states[-1]]))
            rewards.append(reward)
            states.append(s)
            is_last = ends or len(rewards) == self.max_steps
            self.update_by_n_steps(rewards, 0 if ends else self.V[s], n_steps or self.max_steps, is_last, update)
        return sum(rewards)
