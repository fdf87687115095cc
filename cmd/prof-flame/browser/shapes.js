// Making the elements of the picture, which are SVG, and of its controls, which are HTML.

/** @type {(element: Element, attributes: Record<string, string | number>) => void} */
export function setAttributes(element, attributes) {
	for (const name in attributes)
		element.setAttribute(name, String(attributes[name]));
}

/** @type {(parent: Node, tag: string, attributes: Record<string, string | number>) => SVGElement} */
export function addShape(parent, tag, attributes) {
	const shape = document.createElementNS('http://www.w3.org/2000/svg', tag);
	setAttributes(shape, attributes);
	return parent.appendChild(shape);
}

/**
 * @type {<Tag extends keyof HTMLElementTagNameMap>(parent: Node, tag: Tag, properties: object) =>
 *     HTMLElementTagNameMap[Tag]}
 */
export function addControl(parent, tag, properties) {
	const control = /** @type {any} */ (document.createElementNS('http://www.w3.org/1999/xhtml', tag));
	return parent.appendChild(Object.assign(control, properties));
}
