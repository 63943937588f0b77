#include "ethidx/config/command_line.hpp"

namespace ethidx::config {

std::string_view help_text() {
  return R"help(ethidx puts the events of an EVM or Aptos chain into PostgreSQL, decoded and verified.

Examples:
  ethidx --from latest-100 --to latest
  ethidx --from 18M --to +1000 --rpc https://eth.example/KEY --db postgresql://localhost/chain
  ethidx --from 2024-03-01 --to 2024-03-07 --event Transfer \
         --address 0xA0b86991c6218b36c1d19D4a2e9Eb0cE3606eB48
  ethidx sql "select event_name, count(*) from events group by 1 order by 2 desc limit 10"

Commands:
  ethidx --from X --to Y          Index X to Y, both included. A rerun fetches only what is missing.
  ethidx --from X                 The same, then follow the head.
  ethidx --config FILE            Run every chain and stream in the file.
  ethidx serve                    The dashboard and the API alone, over an existing database.
  ethidx worker                   Take tasks from RabbitMQ, and plan none.
  ethidx status [--json]          Coverage, gaps, dead tasks and endpoints.
  ethidx sql [QUERY]              psql on the database in use. --url prints a connection string and
                                  leaves a private cluster running until --stop.
  ethidx export                   Write stored events to stdout, narrowed by the same flags as a run.
                                  --format is csv or jsonl.
  ethidx doctor [--json]          Probe the endpoints, the database and the broker.
  ethidx verify --from X --to Y   Compare stored rows with the chain's receipts. --repair mends them.
  ethidx retry                    Run the dead tasks again.
  ethidx redecode                 Decode stored rows again with today's signatures and ABIs.
  ethidx signatures import FILE   Add signatures or declarations, one a line (plain or gzip), or ABI JSON.
  ethidx drop --chain C           Remove a chain's rows, or those from --from X on. --yes does not ask.
  ethidx rebuild PROJECTION       Derive a projection's state again from the stored events.
  ethidx drop --projection NAME   Remove a projection and its rows.
  ethidx migrate                  Create or upgrade the tables, and nothing else.

Blocks:
  --from X, --to Y     18000000, 18_000_000, 18M, 0x112a880, latest, latest-1000, finalized or a UTC
                       date such as 2024-03-01. --to +1000 is 1,000 blocks in all.
                       [ETHEREUM_START_BLOCK, ETHEREUM_END_BLOCK]
  --chain NAME|ID      Default: the one that most endpoints report, else ethereum. aptos must be named,
                       and its blocks are ledger versions.
  --head HEAD          What a follower keeps up with: latest (default), safe, finalized or latest-N.
  --stall-after S      Seconds without a new block before a follower reports a stall. Default: 60, or
                       ten block times if that is longer.
  --dev                For a local chain: when it has been reset, drop its rows and start again.

Endpoints (with none named, a built-in keyless list):
  --rpc URL            Repeats. [ETH_RPC_URL]
  --rpcs FILE          An rpcs.json or a list of URLs. Edits take effect while running. [ETHIDX_RPCS]
  --api-key KEY        For Aptos: a bearer token for each endpoint with no Authorization header.
  --slots N            Workers that may share one endpoint. Default 4.
  --workers N          Default: enough for every endpoint and core. [WORKER_INSTANCES]
  --verify LEVEL       The least accepted: checked, bloom or receipts. The default, auto, is the
                       strongest that the pool serves when unfiltered, and checked when filtered. It also
                       compares what is not proved with a second endpoint, or else proves a sample.
  --give-up-after S    Seconds without progress before a run ends with status 3. Default 45.

Filters (repeats are OR, different flags are AND; with none, every log):
  --address ADDRESS    A contract.
  --event EVENT        A name, a signature, a declaration or a topic. On Aptos, a Move type.
  --topic1 TOPIC, --topic2 TOPIC, --topic3 TOPIC     A topic or an address.
  --stream NAME        Default: all, or a name made from the filter.
  --tasks TASKS        events (default), transactions, or both with a comma.

Decoding:
  --abi FILE           Repeats. JSON from solc, Foundry, Hardhat or Etherscan, a TypeScript constant,
                       declarations as text, or a whole folder such as out/ or artifacts/.
  --library off        Leave out the built-in declarations.
  --fourbyte URL|off   Where unknown signatures are looked up. [FOURBYTE_API_URL]

State:
  --projection NAME|FOLDER   Repeats. Keep state from the stream's events: erc20, marketplace, or a folder of SQL.
  --mapping NAME|FILE        For marketplace: wapal, tradeport, seaport, gallery, fixed-price-market, or TOML.
  --partial                  Let erc20 start after a token's deployment.

Database (with none named, a private cluster):
  --db URL             A libpq URL or string. [POSTGRES_CONNECTION, DATABASE_URL]
  --schema NAME        Default: public. [ETHIDX_SCHEMA]
  --data-dir FOLDER    Holds the private cluster.
  --index EVENT.PARAMETER    Repeats. Index that parameter, as in Transfer.to.
  --startup-wait S     Seconds to wait for a server that does not answer at the start. Default 0.
                       [ETHIDX_STARTUP_WAIT]

Several machines (with no broker named, an in-process queue):
  --broker URL         RabbitMQ, as amqp[s]://USER:PASSWORD@HOST:PORT/VHOST. With --workers 0 a run
                       only plans. [RABBITMQ_URL]
  --queue-prefix NAME  Starts the names of the queues. Default: ethidx.

Other:
  --config FILE        TOML, in which every flag is a key. A flag beats a variable, which beats the file.
  --listen HOST:PORT|off     The dashboard and the API. Default 127.0.0.1:8547. Any address but
                             loopback needs a token. [ETHIDX_API_TOKEN]
  --log-level LEVEL    debug, info, warning or error.
  --log-file FILE      Also gets warnings and errors; rotated.
  --help, --version

Exit status: 0 done, 1 failure, 2 wrong usage, 3 blocks missing or wrong, 128 + signal if cut short.
)help";
}

}  // namespace ethidx::config
