import type { JSX } from "preact";
import { usePoll } from "../../api/poll";
import type { Chain } from "../../api/types";
import { StateBadge } from "../../parts/badge";
import { Notice } from "../../parts/states";
import { linkTo, usePlace } from "../../state/place";
import { useChains } from "../../state/status";
import { count } from "../../text/numbers";
import { namedApart } from "../endpoints/names";
import { Activity } from "./activity";
import { Answers } from "./answers";
import { GAPS_A_PAGE } from "./gaps";
import { Outputs, StuckOutputs } from "./outputs";
import { Projections, StuckProjections } from "./projections";
import { Streams } from "./streams";

const ChainHead = ({ chain, isAlone }: { chain: Chain; isAlone: boolean }): JSX.Element => (
  <header class="page-head">
    <div class="chain-name">
      <h1>
        {isAlone ? chain.name : <a href={linkTo("overview", { chain: chain.chain_id })}>{chain.name}</a>}
      </h1>
      <StateBadge state={chain.state} />
    </div>
    <dl class="facts">
      <dt>Chain</dt>
      <dd>{chain.chain_id}</dd>
      <dt>Head</dt>
      <dd>{count(chain.head_block)}</dd>
      <dt>Finalized</dt>
      <dd>{count(chain.finalized_block)}</dd>
    </dl>
  </header>
);

export function OverviewView(): JSX.Element {
  const chains = useChains();
  const query = { chain: usePlace().params.chain };
  const endpoints = usePoll("rpcs", query);
  const coverage = usePoll("coverage", { ...query, limit: GAPS_A_PAGE });
  const anyDead = chains.some((chain) => chain.dead_tasks > 0);
  const dead = usePoll("dead-tasks", query, { paused: !anyDead });
  const named = endpoints.data && namedApart(endpoints.data);
  const failure = [endpoints, coverage].find(({ error }) => error && !error.isPageWide)?.error;
  return (
    <>
      {failure && (
        <Notice tone="bad" title="Some figures are not current:">
          {failure.message}
        </Notice>
      )}
      {chains.map((chain) => {
        const own = named?.filter(({ chain_id }) => chain_id === chain.chain_id);
        return (
          <section key={chain.chain_id} class="chain" aria-label={chain.name}>
            <ChainHead chain={chain} isAlone={chains.length === 1} />
            {chain.reason && (
              <Notice tone="bad" title={`${chain.state}:`}>
                {chain.reason}
              </Notice>
            )}
            <StuckProjections chain={chain} />
            <StuckOutputs chain={chain} />
            <Answers chain={chain} endpoints={own} />
            <Streams chain={chain} coverage={coverage.data?.streams} dead={anyDead ? dead.data?.tasks : []} />
            <Projections chain={chain} />
            <Outputs chain={chain} />
            <Activity chain={chain} endpoints={own} />
          </section>
        );
      })}
    </>
  );
}
