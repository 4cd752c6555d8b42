"""C#. Namespaces are left out of names, so both ways of declaring one give the same symbols."""

from stilltrue.citations.documents.syntax import Language, named, no_parentheses, types

CSHARP = Language(
    "tree_sitter_c_sharp",
    defines={
        **named("function", "method_declaration constructor_declaration local_function_statement"),
        **named("function", "property_declaration event_declaration"),
        **named("type", "class_declaration struct_declaration interface_declaration enum_declaration"),
        **named("type", "record_declaration delegate_declaration"),
        **named("value", "variable_declarator enum_member_declaration"),
    },
    rewrites={"parenthesized_expression": no_parentheses},
    blocks=types("compilation_unit"),
    lists=types("file_scoped_namespace_declaration"),
    wrappers=types("field_declaration event_field_declaration variable_declaration"),
    closures=types("lambda_expression block"),
)
