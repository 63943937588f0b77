import type { FunctionComponent } from "preact";
import type { IconName } from "../parts/icon";
import { DataView } from "../views/data/data";
import { EndpointsView } from "../views/endpoints/endpoints";
import { ErrorsView } from "../views/errors/errors";
import { EventsView } from "../views/events/events";
import { HistoryView } from "../views/history/history";
import { OverviewView } from "../views/overview/overview";
import { WorkersView } from "../views/workers/workers";

export const VIEWS: { name: IconName; View: FunctionComponent }[] = [
  { name: "overview", View: OverviewView },
  { name: "history", View: HistoryView },
  { name: "endpoints", View: EndpointsView },
  { name: "workers", View: WorkersView },
  { name: "errors", View: ErrorsView },
  { name: "events", View: EventsView },
  { name: "data", View: DataView },
];
