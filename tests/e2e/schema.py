"""Protobuf classes from a terse description, so that tests share no schema with the product."""

from types import SimpleNamespace

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto


def add_field(message, package, name, number, kind):
    field = message.field.add(name=name, number=number, label=Field.LABEL_OPTIONAL)
    if kind == "map":
        entry = message.nested_type.add(name=name.title() + "Entry")
        entry.options.map_entry = True
        add_field(entry, package, "key", 1, "string")
        add_field(entry, package, "value", 2, "string")
        kind = f"{message.name}.{entry.name}*"
    if kind.endswith("*"):
        field.label, kind = Field.LABEL_REPEATED, kind[:-1]
    if kind.islower():
        field.type = getattr(Field, "TYPE_" + kind.upper())
    else:
        field.type, field.type_name = Field.TYPE_MESSAGE, f".{package}.{kind}"


def messages(package, **definitions):
    """Each definition is "name:number:type ...". A type ending in * is repeated."""
    file = descriptor_pb2.FileDescriptorProto(name=package, package=package, syntax="proto3")
    for name, fields in definitions.items():
        message = file.message_type.add(name=name)
        for field in fields.split():
            field_name, number, kind = field.split(":")
            add_field(message, package, field_name, int(number), kind)
    pool = descriptor_pool.DescriptorPool()
    pool.AddSerializedFile(file.SerializeToString())
    get_class = getattr(message_factory, "GetMessageClass", None)
    get_class = get_class or message_factory.MessageFactory(pool).GetPrototype
    return SimpleNamespace(**{
        name: get_class(pool.FindMessageTypeByName(f"{package}.{name}")) for name in definitions})
