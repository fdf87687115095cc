// Fitting names into boxes.

/**
 * Characters from U+3000 on take two columns.
 * @type {(name: string, columns: number) => string}
 */
export function fitted(name, columns) {
	let kept = '', used = 0;
	for (const character of name) {
		used += character >= '\u3000' ? 2 : 1;
		if (used > columns)
			return `${kept}…`;
		if (used < columns)
			kept += character;
	}
	return name;
}

/**
 * As fitted(), but a short name gives up its namespaces, outermost first, before it loses its end.
 * @type {(name: string, columns: number) => string}
 */
export function fittedFunction(name, columns) {
	const qualifier = /^(?:[\w$-]+|\(anonymous namespace\))(?:::|[./](?=[A-Za-z(])(?!so\b|cold|isra|part|constprop))/;
	let rest = name;
	while (rest.length + Number(rest !== name) > columns && qualifier.test(rest))
		rest = rest.replace(qualifier, '');
	return fitted(rest === name || rest.length >= columns ? rest : `…${rest}`, columns);
}
