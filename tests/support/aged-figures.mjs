// SQL that gives run 1 a year of samples, failures and executions, not yet thinned.
// Each sample has 2 blocks and 10 events a second. They lie ever further apart, to reach back a year in few rows.
export const A_YEAR_OF_FIGURES = `
  update system_metrics set started_at = now() - interval '365 days', duration = interval '365 days' where id = 1;
  delete from run_samples;
  delete from failures;
  create temporary table times as
    select n, now() - interval '1 s' * (n + (n / 20000.0) ^ 4 * 364 * 86400) as time from generate_series(1, 20000) n;
  insert into run_samples (chain_id, run_id, sampled_at, step_seconds, seconds, blocks, events, calls, errors,
                           timed_calls, latency_total_ms)
    select chain_id, 1, time, 1, 1, 2, 10, 4, n % 2, 4, 4 * 25 from times, chains;
  insert into failures (chain_id, rpc_id, cause, message, count, first_at, failed_at)
    select chain_id, 1, (array['timed out', 'rate limited'])[1 + n % 2], 'number ' || n, 1, time, time
    from times, chains order by time;
  insert into consumer_metrics (run_id, execution, worker, rpc_id, status, blocks, events, retries, started_at,
                                ended_at, duration)
    select 1, 1000000 - n, 'worker ' || n % 3, 1, (array['failed', 'completed'])[1 + sign(n % 10)], 1, 5, 0, time, time, '1 s'
    from times`;
