import { render } from 'preact';

render(<h1>ethidx</h1>, document.getElementById('app') as HTMLElement);
