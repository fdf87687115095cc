// Keeps the view in the document's address, so that reloading, going back and passing a link on all work.

/** In milliseconds. Browsers refuse to rewrite the address as often as a held key repeats. */
const REWRITE_PAUSE = 120;

/**
 * Several values of one choice are lines, which no name can hold.
 * @type {(choice: string) => string[]}
 */
export function valuesOf(choice) {
	return choice ? choice.split('\n') : [];
}

/** @type {(view: Record<string, string>) => string} */
function spellView(view) {
	const pairs = Object.entries(view).flatMap(([key, choice]) => valuesOf(choice).map(value => [key, value]));
	return `#${new URLSearchParams(pairs)}`;
}

/** @template {Record<string, string>} View */
export class Address {
	/**
	 * @param {View} blank has each choice that a view can hold
	 * @param {() => void} show is called whenever the view has changed
	 */
	constructor(blank, show) {
		this.view = this.read(blank);
		this.show = show;
		this.pause = 0;
		this.isBehind = false;
		addEventListener('hashchange', () => {
			this.isBehind = false;
			this.view = this.read(blank);
			show();
		});
	}

	/** @type {(blank: View) => View} */
	read(blank) {
		const parameters = new URLSearchParams(location.hash.slice(1));
		return /** @type {View} */ (Object.fromEntries(
			Object.keys(blank).map(key => [key, parameters.getAll(key).join('\n')])));
	}

	/**
	 * Changes the view in a step that Back undoes.
	 * @param {Partial<View>} changes
	 */
	go(changes) {
		const view = {...this.view, ...changes};
		this.catchUp();
		if (spellView(view) !== spellView(this.view))
			history.pushState(null, '', spellView(view));
		this.view = view;
		this.show();
	}

	/**
	 * Changes the view without a step in the history.
	 * @param {Partial<View>} changes
	 */
	adjust(changes) {
		this.view = {...this.view, ...changes};
		this.isBehind = true;
		if (!this.pause)
			this.catchUp();
		this.show();
	}

	/**
	 * Makes a text one step in the history, however many keys it takes.
	 * @type {(key: keyof View, text: string, changes?: Partial<View>) => void}
	 */
	type(key, text, changes = {}) {
		this[this.view[key] ? 'adjust' : 'go']({...changes, [key]: text});
	}

	catchUp() {
		if (!this.isBehind)
			return;
		history.replaceState(null, '', spellView(this.view));
		this.isBehind = false;
		clearTimeout(this.pause);
		this.pause = setTimeout(() => {
			this.pause = 0;
			this.catchUp();
		}, REWRITE_PAUSE);
	}
}
