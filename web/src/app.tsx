import { type JSX, render } from "preact";
import { Dashboard } from "./shell/dashboard";
import { useSignal } from "./state/signal";
import { token } from "./state/token";

// A change of token starts afresh, so that nothing read with the old one stays on the page.
const App = (): JSX.Element => <Dashboard key={useSignal(token)} />;

render(<App />, document.body);
