// What tests of the marketplace projection share.
import { longAddress } from "./mocks/aptos-chain.mjs";
import { eventLog } from "./mocks/logs.mjs";
import { madeUpAddress } from "./random.mjs";

const ORDER_OF = {
  orders: "id, contract",
  offers: "id, contract",
  sales: "seqno, transaction_index, event_index, item",
};
const TERMS = "collection, token_id, seller, buyer, price, quantity, currency";
const BOOK = `id, ${TERMS}, remaining, status, opened_at, expires_at, closed_at, seqno`;
const USUAL = { orders: BOOK, offers: BOOK, sales: `order_id, offer_id, ${TERMS}, total, sold_at, seqno` };

export const withoutNulls = (row) =>
  Object.fromEntries(Object.entries(row).filter(([, value]) => value != null));

/** Nulls are left out, and times are in milliseconds. */
export async function marketRows(db, table, { columns = USUAL[table], where = "true" } = {}) {
  const rows = await db.query(
    `select ${columns} from ${table} t where ${where} order by ${ORDER_OF[table].replace(/\w+/g, "t.$&")}`,
  );
  const plain = ([name, value]) => [name, value instanceof Date ? value.getTime() : value];
  return rows.map((row) => withoutNulls(Object.fromEntries(Object.entries(row).map(plain))));
}

/** Each row as one line of the columns' values, with - for null. */
export async function marketLines(db, table, columns, where) {
  const line = `array_to_string(array[${columns.replace(/\w+/g, "$&::text")}], ' ', '-') as line`;
  return (await marketRows(db, table, { columns: line, where })).map((row) => row.line);
}

export async function marketTables(db, options) {
  const [orders, offers, sales] = await Promise.all(
    Object.keys(USUAL).map((table) => marketRows(db, table, options)),
  );
  return { orders, offers, sales };
}

export const byId = (rows) => [...rows].sort((one, other) => (one.id < other.id ? -1 : 1));

/** A section of a config file. */
export const marketSection = (name, mapping, streams) =>
  `[projections.${name}]\nuse = "marketplace"\nmapping = "${mapping}"\nstreams = ${JSON.stringify(streams)}\n`;

/** Seaport's. */
export const ORDER_FULFILLED = `OrderFulfilled(bytes32 hash, address indexed offerer, address indexed zone, address recipient,
  (uint8 kind, address token, uint256 id, uint256 amount)[] offer,
  (uint8 kind, address token, uint256 id, uint256 amount, address to)[] consideration)`;

// The contract of the mapping `gallery`.

export const GALLERY = madeUpAddress("gallery");
export const ART = madeUpAddress("art");
export const [ANN, BEN] = ["ann", "ben"].map((name) => madeUpAddress(name));

const EXHIBIT_CHANGED = `ExhibitChanged(uint256 indexed, string, uint256, address, uint256, address, uint64, uint256,
  string, string, string, uint64)`;
const OFFER_CHANGED = `OfferChanged(uint256 indexed, string, address, uint256, address, address, uint256, uint256, uint64,
  uint64, uint64, string, string, uint64)`;

export const exhibitLog = (
  change,
  id,
  { price = 100, seller = ANN, expiration = 0, contract = GALLERY } = {},
) =>
  eventLog(contract, EXHIBIT_CHANGED, [
    id,
    `Exhibit${change}`,
    1,
    ART,
    7,
    seller,
    expiration,
    price,
    "",
    "",
    "\0",
    1,
  ]);
export const offerLog = (change, id) =>
  eventLog(GALLERY, OFFER_CHANGED, [
    id,
    `Offer${change}`,
    ART,
    7,
    BEN,
    ANN,
    90,
    1,
    1,
    1_800_000_000,
    2,
    "",
    "",
    1,
  ]);

// The contract of the mapping `fixed-price-market`.

const SHOP = "0x00c0ffee";
const hexOf = (text) => `0x${Buffer.from(text).toString("hex")}`;
export const APT = `${longAddress("0x1")}::aptos_coin::AptosCoin`;

/** Its six `handles`, and a function for each that makes an event. The accounts are 0xa, which sells, and 0xb. */
export function fixedPriceMarket(chain) {
  const handles = {};
  function emitter(name, struct, field, dataOf) {
    handles[name] = chain.handle({
      account: SHOP,
      struct: `${SHOP}::${struct}`,
      field,
      type: `${SHOP}::any::Event`,
    });
    return (id, { token = "one", ...changes } = {}) =>
      handles[name].event({
        token_id: {
          property_version: "0",
          token_data_id: { creator: "0xc", collection: "Set", name: token },
        },
        coin_type_info: {
          account_address: "0x1",
          module_name: hexOf("aptos_coin"),
          struct_name: hexOf("AptosCoin"),
        },
        token_amount: "1",
        timestamp: "1",
        ...dataOf(String(id)),
        ...changes,
      });
  }
  const ofListing = (name, more) =>
    emitter(name, "fixed_price_market::FixedMarketEvents", `${name}_token_events`, (offer_id) => ({
      offer_id,
      seller: "0xa",
      ...more,
    }));
  const ofOffer = (name, field, more) =>
    emitter(name, "offer::OfferEvents", field, (event_id) => ({ event_id, coin_owner: "0xb", ...more }));
  const terms = { coin_amount_per_token: "90", expiration_time: "3600" };
  return {
    handles,
    list: ofListing("list", { price: "100", locked_until_secs: "0" }),
    buy: ofListing("buy", { buyer: "0xb", price: "100", coin_amount: "100" }),
    delist: ofListing("delist", { coin_type_info: undefined }),
    offer: ofOffer("offer", "offer_token_events", terms),
    accept: ofOffer("accept", "accept_offer_events", { ...terms, token_owner: "0xa", is_offer_end: true }),
    cancel: ofOffer("cancel", "cancel_offer_events", { coin_amount: "90", token_amount: undefined }),
  };
}
