/** A clock that moves only when told to, so that nothing in a test can be due to a retry. */
export function manualClock() {
  let now = Date.now();
  const timers = new Set();
  return {
    now: () => new Date(now),
    at(time, action) {
      const timer = { time: time.getTime(), action };
      timers.add(timer);
      return () => timers.delete(timer);
    },
    advance(milliseconds) {
      now += milliseconds;
      for (const timer of [...timers]) if (timer.time <= now && timers.delete(timer)) timer.action();
    },
  };
}
