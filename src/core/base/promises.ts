// Promise combinators.

/** Like `Promise.all`, but rejects only after every promise has settled. */
export async function awaitAllThenThrow(promises: Promise<unknown>[]): Promise<void> {
  const failure = (await Promise.allSettled(promises)).find((result) => result.status === "rejected");
  if (failure) throw failure.reason;
}

/** For a promise that is awaited later or never. Awaiting the result still throws. */
export function suppressUnhandledRejection<T>(promise: Promise<T>): Promise<T> {
  promise.catch(() => {});
  return promise;
}
