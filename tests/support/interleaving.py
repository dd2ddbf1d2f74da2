"""Runs several drivers in threads, one at a time, and lets a seeded choice switch between them at any storage call."""

import random
import threading

CALLS = ("read", "open", "write", "create", "writer", "compose", "exists", "list", "folders", "delete", "sweep", "now")
CHANGING_CALLS = ("write", "create", "compose", "delete")


class Interleaver:
    """The same seed gives the same order of calls. `after_change` runs after each call that changes the store."""

    def __init__(self, seed, after_change):
        self.trace = []
        self._random = random.Random(seed)
        # Most races need one driver to stand still while another does a whole job, so switches are rare in most runs.
        self._switch_rate = self._random.choice((0.002, 0.002, 0.02, 0.2))
        self._after_change = after_change
        self._turns = {}
        self._slow_to_commit = []
        self._errors = []

    def run(self, scripts):
        """`scripts` are functions by name. Raises the first error of any."""
        threads = [threading.Thread(target=self._play, args=[one], name=name) for name, one in scripts.items()]
        self._turns = {thread: threading.Semaphore(0) for thread in threads}
        self._slow_to_commit = self._random.sample(threads, self._random.randint(1, 2))
        for thread in threads:
            thread.start()
        self._turns[threads[0]].release()
        for thread in threads:
            thread.join()
        if self._errors:
            self._errors[0].add_note("The last calls:\n" + "\n".join(self.trace[-80:]))
            raise self._errors[0]

    def switch(self, *_):
        """Lets another driver go on, if there is one. It stands in for sleeping, too."""
        me = threading.current_thread()
        if others := [thread for thread in self._turns if thread is not me]:
            self._turns[self._random.choice(others)].release()
            self._turns[me].acquire()

    def call(self, method, *arguments, **options):
        thread = threading.current_thread()
        if thread not in self._turns or self._errors:  # such as the thread that renews a lease
            return method(*arguments, **options)
        name, key = method.__name__, arguments[0] if arguments else ""
        is_commit = name == "create" and "manifests" in key
        if (is_commit and thread in self._slow_to_commit) or self._random.random() < self._switch_rate:
            self.switch()
        result = method(*arguments, **options)
        if not self._errors:
            self.trace.append(f"{thread.name}: {name} {key}")
            if name in CHANGING_CALLS:
                self._after_change()
        return result

    def _play(self, script):
        me = threading.current_thread()
        self._turns[me].acquire()
        try:
            script()
        except BaseException as error:
            self._errors.append(error)
        del self._turns[me]
        if self._turns:
            self._turns[self._random.choice(list(self._turns))].release()


class InterleavedStore:
    def __init__(self, store, interleaver):
        self._store, self._interleaver = store, interleaver

    def __getattr__(self, name):
        found = getattr(self._store, name)
        if name not in CALLS:
            return found
        return lambda *arguments, **options: self._interleaver.call(found, *arguments, **options)

    def delete(self, keys):
        for key in list(keys):
            self._interleaver.call(self._store.delete, [key])
