// A user-extensible list whose members have names, such as the models of a comparison. In a job it is an object.
// Its `listConfig` has the store field `list`, the `noun` and `plural` for its members, and their `defaultCount`.

import { createRow } from "../lib/dom.js";
import { fromEntries, getEntries } from "../lib/json.js";
import {
  createAddButton,
  createFieldRow,
  createFieldset,
  createLabelledField,
  createRemoveButton,
  createTextInput,
  getListItems,
  setListItems,
} from "./controls.js";
import { getField, setField } from "./store.js";

export const getListMembers = ({ list, noun, defaultCount }) =>
  getListItems(list, defaultCount).map((item, index) => {
    const [field, title] = [`${item.prefix}.name`, `${noun} ${index + 1}`];
    return { ...item, field, title, name: getField(field).trim() || title };
  });

export function renderNamedList(listConfig, addLabel, renderContent) {
  const renderMember = ({ id, prefix, field, title }) =>
    createFieldset(
      `${prefix}.whole`,
      title,
      createRow(
        createLabelledField("Name", createTextInput(field, { placeholder: title })),
        createRemoveButton(`Remove ${title}`, listConfig.list, id, listConfig.defaultCount),
      ),
      renderContent(prefix),
    );
  return [
    getListMembers(listConfig).map(renderMember),
    createFieldRow(createAddButton(addLabel, listConfig.list, listConfig.defaultCount)),
  ];
}

export function readNamedList(builder, listConfig, readMember) {
  builder.bindField(`${listConfig.list}.add`).requireUniqueNames(getListMembers(listConfig), listConfig.plural);
  return fromEntries(
    getListMembers(listConfig).map(({ name, prefix }) => [name, readMember(builder.at(name), prefix) ?? {}]),
  );
}

export const setNamedList = ({ list }, membersByName, setMember) =>
  setListItems(list, getEntries(membersByName), (prefix, [name, member]) => {
    setField(`${prefix}.name`, name);
    setMember(prefix, member);
  });
