// The nonzero exit statuses.

export const EXIT_STATUS = { failed: 1, badInput: 2, paused: 3, interrupted: 130 };
