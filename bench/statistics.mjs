/** How often a figure is measured. Its median is reported. */
export const ROUNDS = 3;

/**
 * @param {number[]} values
 * @param {number} share
 * @returns {number}
 */
export const percentile = (values, share) => [...values].sort((a, b) => a - b)[Math.ceil(share * values.length) - 1];

/** @param {number[]} values */
export const median = (values) => percentile(values, 0.5);
