export interface Recipe {
  title: string;
  sql: string;
}

// The bundler fills this in from docs/guides/recipes.md.
declare const RECIPES: Recipe[];

export const EXAMPLES = RECIPES;
