// Wapal and Tradeport: the recorded transactions, made-up events that open what they close, and the rows that both
// must give. It reads the events by itself, and knows nothing of the mappings.
import { AptosChain, longAddress } from "./mocks/aptos-chain.mjs";
import { addRecordedMarkets } from "./aptos-recordings.mjs";
import { byId, withoutNulls } from "./marketplace.mjs";

const FIRST_MADE_UP = { version: 2_200_000_000, timestampUs: 1_737_000_000_000_000 };

const isWapal = (type) => type.includes("::events::");
const isTrade = (type) => /Filled|Buy|Accept/.test(type);
const opens = (type) => /Placed|Insert/.test(type);

function identityIn({ token_metadata, collection_metadata, token, collection, token_id }) {
  const older = (creator, name, tokenName, version) => ({
    collection: `${longAddress(creator)}/${name}`,
    token_id: tokenName && `${tokenName}/${version}`,
  });
  const object = (one) => one && longAddress(one.inner);
  if (token_id) {
    const { creator, collection: name, name: tokenName } = token_id.token_data_id;
    return older(creator, name, tokenName, token_id.property_version);
  }
  const data = token_metadata ?? collection_metadata;
  if (!data) return { collection: object(collection), token_id: object(token) };
  if (data.collection.vec[0])
    return { collection: object(data.collection.vec[0]), token_id: object(data.token?.vec[0]) };
  return older(data.creator_address, data.collection_name, data.token_name, data.property_version?.vec[0]);
}

function termsIn(data) {
  const { collection, token_id } = identityIn(data);
  const key = data.listing ?? data.bid ?? data.token_offer ?? data.collection_offer;
  const [seller, buyer] = [
    data.seller ?? data.owner ?? data.bid_seller,
    data.purchaser ?? data.buyer ?? data.bid_buyer,
  ];
  return withoutNulls({
    ...{ id: key ? longAddress(key.inner ?? key) : `${collection}/${token_id}`, collection, token_id },
    ...{ seller: seller && longAddress(seller), buyer: buyer && longAddress(buyer), price: data.price },
  });
}

function tablesAfter(events) {
  const [orders, offers, sales] = [new Map(), new Map(), []];
  for (const { type, data, version: seqno, timestamp_us } of events) {
    const [isOffer, at, terms] = [/Offer|Bid/.test(type), Math.floor(timestamp_us / 1000), termsIn(data)];
    const book = isOffer ? offers : orders;
    if (opens(type)) {
      const amounts = data.token_amount && { quantity: data.token_amount, remaining: data.token_amount };
      book.set(terms.id, {
        ...terms,
        ...amounts,
        status: isOffer ? "created" : "listing",
        opened_at: at,
        seqno,
      });
      continue;
    }
    const row = { ...terms, ...book.get(terms.id), seqno };
    book.set(terms.id, row);
    if (type.includes("Collection")) delete row.token_id;
    if (!isTrade(type)) {
      Object.assign(
        row,
        withoutNulls({ status: "canceled", closed_at: at, remaining: data.remaining_token_amount }),
      );
      continue;
    }
    if (row.remaining) row.remaining = String(row.remaining - 1);
    if (!(row.remaining > 0)) Object.assign(row, { status: isOffer ? "accepted" : "sold", closed_at: at });
    const { id, ...sold } = { ...terms, collection: row.collection, quantity: data.collection_offer && "1" };
    sales.push(
      withoutNulls({
        [isOffer ? "offer_id" : "order_id"]: id,
        ...sold,
        total: data.price,
        sold_at: at,
        seqno,
      }),
    );
  }
  return { orders: byId(orders.values()), offers: byId(offers.values()), sales };
}

/** The listing or offer that a recorded trade filled. One for a collection is for three tokens on Wapal. */
function openingOf({ type, data }, handles) {
  const filled = Object.keys(handles).find((name) => handles[name].type?.endsWith(type.slice(66)));
  const name = filled
    .replace("filled", "placed")
    .replace("accept", "insert")
    .replace("buy_", "insert_listing_");
  const opening = structuredClone(data);
  for (const taker of /Offer|Bid/.test(type) ? ["seller", "bid_seller"] : ["purchaser", "buyer"])
    delete opening[taker];
  if (type.includes("CollectionOffer")) {
    const { collection, collection_name, creator_address } = data.token_metadata;
    const collection_metadata = { collection, collection_name, creator_address };
    Object.assign(opening, { token_metadata: undefined, token_amount: "3", collection_metadata });
  }
  if (type.includes("CollectionBid"))
    Object.assign(opening, { token: undefined, collection: { inner: "0xc011" } });
  return handles[name].event(
    opening,
    type.replace("Filled", "Placed").replace("Accept", "Insert").replace("Buy", "InsertListing"),
  );
}

/** `streams` has the handles that have events, by a name for each one's stream. */
export function recordedMarkets({ withOpenings }) {
  const chain = new AptosChain();
  const handles = addRecordedMarkets(chain);
  const eventsOf = (selects) =>
    chain.rows((row) => Object.values(handles).some((one) => one.selects(row)) && selects(row.type));
  for (const [index, trade] of (withOpenings ? eventsOf(isTrade) : []).entries()) {
    chain.add([openingOf(trade, handles)], { ...FIRST_MADE_UP, version: FIRST_MADE_UP.version + index });
  }
  const market = (selects) => ({
    streams: Object.fromEntries(
      Object.entries(handles)
        .filter(([, handle]) => handle.events().length > 0 && selects(handle.struct))
        .map(([name, handle]) => [name.replace(/::\w+\./, "_"), handle]),
    ),
    tables: () => tablesAfter(eventsOf(selects)),
  });
  return { chain, markets: { wapal: market(isWapal), tradeport: market((type) => !isWapal(type)) } };
}
